"""mailchute with the real services, private and on loopback: for tests, benchmarks, fault runs and trying by hand.

Nothing here is installed with the product. Every process and folder goes away with the process that made it.
"""
