<!-- A flat list: nothing is wrapped around a review. -->
<flow name="reviews">
  <param name="site" default="http://127.0.0.1:8765"/>

  <http url="${site}/reviews">
    <paginate next-text="Next">
      <extract wrapper="../wrappers/reviews.json"/>
    </paginate>
  </http>
</flow>
