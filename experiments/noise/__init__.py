"""The benchmark of adareg against other ways to train on wrong labels."""
