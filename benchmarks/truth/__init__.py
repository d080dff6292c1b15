"""`make truth`: a real gateway, held against judges that we did not write, on real projects.

The judges are the projects' own tests and their languages' compilers. Nothing here uses the gateway's code.
"""
