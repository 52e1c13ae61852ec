<!-- A whole shop, by its sitemap index and the JSON-LD on each product's page. -->
<flow name="catalogue" tolerate="0.5%">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="since" type="date" default=""/>

  <sitemap url="${site}/robots.txt" match="/product/" since="${since}">
    <for-each jmespath="@" source="//script[@type='application/ld+json']" as="data">
      <if condition="var('data.@type') = 'Product'">
        <item>
          <jmespath name="sku">sku</jmespath>
          <jmespath name="name">name</jmespath>
          <jmespath name="price" type="number">offers.price</jmespath>
          <jmespath name="currency">offers.priceCurrency</jmespath>
          <css name="tags" all="true">.tags li</css>
          <css name="image" type="url">.product img::attr(src)</css>
        </item>
      </if>
    </for-each>
  </sitemap>
</flow>
