"""What attributes and value steps are written in: templates, XPath, CSS, JMESPath and the rest."""
