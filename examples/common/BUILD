files(name="headers", sources=["*.h"])
