<!-- The trade login, for flows to include. They give the param site. -->
<flow>
  <param name="password" env="SHOP_PASSWORD" secret="true"/>

  <login success="//p[@id='welcome']" expired="//form[@id='login']">
    <http url="${site}/trade">
      <form xpath="//form[@id='login']">
        <http-param name="user">trade</http-param>
        <http-param name="password">${password}</http-param>
      </form>
    </http>
  </login>
</flow>
