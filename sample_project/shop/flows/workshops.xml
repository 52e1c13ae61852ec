<!-- Factorised values: a date and a town are written once for several workshops. -->
<flow name="workshops">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/workshops">
    <paginate next-text="Next">
      <extract wrapper="../wrappers/workshops.json"/>
    </paginate>
  </http>
</flow>
