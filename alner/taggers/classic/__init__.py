"""The classic learners of Tomanek 2010, chapter 7."""
