<!-- A rotated table: each product is a column. -->
<flow name="compare">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/compare">
    <paginate next-text="Next">
      <extract wrapper="../wrappers/compare.json"/>
    </paginate>
  </http>
</flow>
