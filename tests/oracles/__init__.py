"""Plain transcriptions of the methods: test oracles and benchmark baselines."""
