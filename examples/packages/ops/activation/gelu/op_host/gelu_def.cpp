Gelu::Gelu()
{
    this->Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
    this->AICore().AddConfig("ascend910b");
    this->AICore().AddConfig("ascend950");
}
OP_ADD(Gelu);
