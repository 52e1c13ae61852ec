<!-- A value that the project's own function works out. -->
<flow name="weights">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/search?q=alder">
    <follow links="//article//a">
      <item>
        <css name="name">h1</css>
        <call name="grams" function="grams">
          <xpath name="weight">//dt[. = 'Weight']/following-sibling::dd[1]</xpath>
        </call>
      </item>
    </follow>
  </http>
</flow>
