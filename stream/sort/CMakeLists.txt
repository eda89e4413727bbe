tp_module(sort USES core)
