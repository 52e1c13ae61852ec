<!-- Nested rows: each product with its offer as an object, and its facts as a list of objects. -->
<flow name="facts">
  <param name="site" default="http://127.0.0.1:8765"/>
  <expect filled="offer.price, facts"/>

  <http url="${site}/search?q=alder">
    <follow links="//article//a">
      <item>
        <css name="name">h1</css>
        <item name="offer">
          <css name="price" type="number">.price</css>
          <css name="was" type="number">.prices s</css>
        </item>
        <for-each name="facts" css="dt">
          <item>
            <xpath name="label">.</xpath>
            <xpath name="value">following-sibling::dd[1]</xpath>
          </item>
        </for-each>
      </item>
    </follow>
  </http>
</flow>
