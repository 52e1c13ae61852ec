<!-- A store directory in which a store may be one click deep, or four. -->
<flow name="stores">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/stores">
    <follow links="//ul[@class='directory']//a" repeat="true">
      <if condition="//div[@class='store']">
        <item>
          <css name="store">h1</css>
          <css name="street">address</css>
          <regexp name="phone" source="//p[@class='phone']" replace="">^Call </regexp>
          <jmespath name="latitude" source="//@data-place">lat</jmespath>
          <jmespath name="longitude" source="//@data-place">lng</jmespath>
        </item>
      </if>
    </follow>
  </http>
</flow>
