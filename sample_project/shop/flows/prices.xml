<!-- A price monitor: today's price of each product on a watch list. -->
<flow name="prices">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="list" default="watchlist.csv"/>
  <setting name="RETRY_TIMES">4</setting>

  <for-each rows="${list}" as="watched">
    <http url="${site}/product/${watched.sku}" ignore-status="404">
      <item from="watched">
        <text name="target" type="number">${watched.target}</text>
        <css name="name">h1</css>
        <css name="price" type="number">.price</css>
        <xpath name="bargain">$price &lt;= $target</xpath>
        <text name="checked">${run.started}</text>
      </item>
    </http>
  </for-each>
</flow>
