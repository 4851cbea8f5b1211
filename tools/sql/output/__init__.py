"""From a result to a page for the model, a file or a chart."""
