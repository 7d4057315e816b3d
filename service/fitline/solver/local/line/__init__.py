"""One predictor: time linear in the rows and the queries."""
