<!-- A JSON API with a bearer token and cursors. The demo's key is demo-api-key. -->
<flow name="api">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="key" env="SHOP_API_KEY" secret="true"/>
  <expect min-rows="1" filled="sku, name" unique="sku"/>
  <http-header name="Authorization">Bearer ${login.token}</http-header>

  <login success="access_token">
    <http url="${site}/api/token">
      <http-body type="json">{"key": "${key}"}</http-body>
      <jmespath name="token">access_token</jmespath>
    </http>
  </login>

  <http url="${site}/api/stock">
    <paginate next="next_cursor" param="after">
      <for-each jmespath="items">
        <item>
          <jmespath name="sku">sku</jmespath>
          <jmespath name="name">name</jmespath>
          <jmespath name="units">stock.units</jmespath>
          <jmespath name="tags" all="true">tags</jmespath>
        </item>
      </for-each>
    </paginate>
  </http>
</flow>
