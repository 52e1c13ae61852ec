<!-- A wrapper's rows, with one column added by hand and one of its own replaced. -->
<flow name="pictures">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/search?q=alder">
    <extract wrapper="../wrappers/products.json">
      <xpath name="picture" type="url">.//img/@src</xpath>
      <css name="maker" default="unknown">.maker</css>
    </extract>
  </http>
</flow>
