"""One model of a page, for the learner, wrappers, drift, repair and the labeller."""
