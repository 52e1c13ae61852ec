<flow >
<http url="http://site.test/"><extract wrapper="/tmp/pytest-of-root/pytest-46/test_typed_columns_show_what_t0/out/wrapper.json">
      <text name="unit price" type="number">${row.unit price}</text>
      <text name="day" type="date">${row.day}</text>
    </extract>
  </http>
</flow>