"""An editor attached to a shared server. It works as it does with the server alone, and never knows of the others."""
