"""Stories, the timeline and example posts: counted in each shard's commit, and added up by readers."""
