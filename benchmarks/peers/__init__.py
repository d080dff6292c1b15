"""The gateway, three other bridges and a direct client, given the same work on the same servers in one run.

Each contestant's file says which settings and calls it gets, and each job's file has that job's method.
"""
