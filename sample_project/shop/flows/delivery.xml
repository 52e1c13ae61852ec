<!-- A cross table: a row is a zone, a parcel size and the price where they meet. -->
<flow name="delivery">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/delivery">
    <paginate next-text="Next">
      <extract wrapper="../wrappers/delivery.json"/>
    </paginate>
  </http>
</flow>
