<!-- An archive by month, with its PDFs. With -s NARY_STATE=seen.db, a later run takes only what is new. -->
<flow name="gazette">
  <param name="site" default="http://127.0.0.1:8765"/>
  <param name="since" type="date" default="today-3m"/>
  <param name="until" type="date" default="today"/>

  <for-each range="${since}..${until}" step="1 month" format="%Y/%m" as="month">
    <http url="${site}/gazette/${month|raw}">
      <for-each css=".issues tr">
        <css name="pdf">a::attr(href)</css>
        <once key="${pdf}">
          <item>
            <xpath name="number" type="number">td[1]</xpath>
            <xpath name="date" type="date">td[2]</xpath>
            <file name="file" url="${pdf}" path="gazette/${date}.pdf"/>
          </item>
        </once>
      </for-each>
    </http>
  </for-each>
</flow>
