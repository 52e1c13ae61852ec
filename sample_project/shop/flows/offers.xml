<!-- A page that a script fills in, rendered in Chromium (the browser extra). -->
<flow name="offers">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/offers" render="true" wait-for="//table[@id='offers']//td">
    <for-each css="#offers tr">
      <item>
        <xpath name="name">td[1]</xpath>
        <xpath name="price" type="number">td[2]</xpath>
      </item>
    </for-each>
  </http>
</flow>
