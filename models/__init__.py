"""The studies' models, one module a family. Heavy libraries are imported only to run one."""
