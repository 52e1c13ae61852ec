<!-- A row for each page of results, by XQuery (the xquery extra) and XSLT. The pages are kept as XHTML. -->
<flow name="bargains">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="under" type="number" default="100"/>

  <http url="${site}/search">
    <paginate next-text="Next">
      <save path="pages/search-${page.number}.xhtml"/>
      <xquery name="cheap" all="true"><![CDATA[
        for $card in //article
        let $price := number(substring($card//span[@class = 'price'], 2))
        where $price < $under
        order by $price
        return $card/h2
      ]]></xquery>
      <IF_ELSE_SENTENCE>
        <IF condition="$cheap" id="some">
          <item>
            <text name="page">${page.number}</text>
            <text name="cheap">${cheap}</text>
            <xslt name="reduced" href="reduced.xsl"/>
          </item>
        </IF>
        <ELSE id="none"><log>Nothing under ${under} on page ${page.number}</log></ELSE>
      </IF_ELSE_SENTENCE>
    </paginate>
  </http>
</flow>
