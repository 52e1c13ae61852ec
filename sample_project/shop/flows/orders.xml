<!-- A login, a search form, paging and a page for each order. The demo's password is open-sesame. -->
<flow name="orders">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="state" default="delivered"/>
  <include href="trade-login.xml"/>

  <http url="${site}/trade">
    <form xpath="//form[@id='orders']">
      <http-param name="state">${state}</http-param>
      <paginate param="page">
        <for-each css="#found tr">
          <regexp name="order" type="number">Order (\d+)</regexp>
          <xpath name="ordered" type="date">td[2]</xpath>
          <http url="/trade/orders/${order}">
            <item>
              <text name="order">${order}</text>
              <text name="ordered">${ordered}</text>
              <css name="product">a.product</css>
              <css name="units" type="number">.units</css>
              <css name="note">.note</css>
            </item>
          </http>
        </for-each>
      </paginate>
    </form>
  </http>
</flow>
