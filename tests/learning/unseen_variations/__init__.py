"""Sites whose `later` turns on something that the labelled pages happened not to show."""
