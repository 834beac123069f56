import pyheatpump

CLIENT = pyheatpump.Client
