"""Features of pretrained networks. `pooled` and `weights` can be imported without torch."""
