"""From a flow file to checked, frozen nodes."""
