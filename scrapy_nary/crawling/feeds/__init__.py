"""A flow's feeds, which are never left ill-formed and which a resume can go on with."""
