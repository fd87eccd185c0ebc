"""Named datasets, descriptors, protocols, experiments and schedules."""
