"""The figures that targets judge, each a function of some groups' sums."""
