<!-- Search the shop, go through the result pages, and add the details from each product's own page. -->
<flow name="products">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="query" default="lamp"/>

  <http url="${site}/">
    <form xpath="//form[@id='search']" method="post">
      <http-param name="q">${query}</http-param>
      <paginate next="//a[@rel='next']">
        <choose>
          <if condition="//p[@class='no-results']">
            <log>Nothing for ${query}</log>
          </if>
          <else>
            <for-each wrapper="../wrappers/products.json" as="row">
              <http url="${row.link}">
                <extract wrapper="../wrappers/details.json" from="row"/>
              </http>
            </for-each>
          </else>
        </choose>
      </paginate>
    </form>
  </http>
</flow>
