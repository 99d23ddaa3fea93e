"""Running Stories on recorded calls, and judging them by the experts' conclusions."""
