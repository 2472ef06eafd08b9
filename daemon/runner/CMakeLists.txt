settle_module(runner settle_home settle_exec)
