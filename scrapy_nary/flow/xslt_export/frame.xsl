<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="xml" encoding="utf-8"/>

  <xsl:template match="/">
    <Items>
      <xsl:text>&#10;</xsl:text>
      <xsl:for-each select="*"/>
    </Items>
  </xsl:template>

  <!-- A node's text, with a space at each line break and block, without scripts, and collapsed. -->
  <xsl:template name="text">
    <xsl:variable name="whole">
      <xsl:if test="not(self::*)"><xsl:value-of select="."/></xsl:if>
      <xsl:apply-templates select="self::*/node()" mode="text"/>
    </xsl:variable>
    <xsl:value-of select="normalize-space(translate($whole, $nary.spaces, $nary.plain))"/>
  </xsl:template>

  <xsl:template match="*" mode="text">
    <xsl:variable name="tag" select="concat(' ', local-name(), ' ')"/>
    <xsl:if test="contains($nary.blocks, $tag)"><xsl:text> </xsl:text></xsl:if>
    <xsl:if test="not(contains($nary.code, $tag))"><xsl:apply-templates mode="text"/></xsl:if>
    <xsl:if test="contains($nary.blocks, $tag)"><xsl:text> </xsl:text></xsl:if>
  </xsl:template>
</xsl:stylesheet>
