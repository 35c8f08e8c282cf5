"""The store on a Qdrant server or cluster, over REST. It needs Qdrant 1.17 or later.

That release added `enable_hnsw` to payload indexes, the newest option that is sent.
"""
