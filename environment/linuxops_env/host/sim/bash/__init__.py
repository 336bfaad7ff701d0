"""bash and dash: the parser, expansion, execution and builtins."""
