"""The frozen records that pass from stage to stage, one module for each stage's output."""
