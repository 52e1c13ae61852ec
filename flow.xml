<flow >
<http url="http://site.test/"><item><css name="v" type="datetime">p</css></item></http>
</flow>