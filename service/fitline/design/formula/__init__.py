"""From a formula to a design: its terms, the columns that it reads, and their coding."""
