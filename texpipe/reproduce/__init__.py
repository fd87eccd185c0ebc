"""`texpipe reproduce`: the tables and figures of the AMBP and jsLQP papers, measured beside published."""
