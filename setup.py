from setuptools import find_packages, setup

EXTRAS = {
    "gpu": ["tensorflow[and-cuda]"],
    "heic": ["pillow-heif"],
    "serving": ["tensorflow-serving-api"],
    "studio": ["gradio>=6.34,<7", "fastapi", "starlette", "uvicorn"],
    "tensorboard": ["tensorboard"],
    "torch": ["torch>=2.16"],
    "video": ["av>=19.2"],
}
TEST = ["pytest", "pytest-xdist", "hypothesis", "playwright"]
TEST += [package for extra in ("heic", "serving", "studio", "video") for package in EXTRAS[extra]]
LINT = ["ruff", "mypy", "import-linter", "types-PyYAML"]

setup(
    name="tf_i2i",
    version="0.7.2",
    description="Unpaired image-to-image translation on TensorFlow and Keras 3",
    license="Apache-2.0 AND LicenseRef-built-in-weights",  # Their model cards state their terms.
    python_requires=">=3.14,<3.15",  # TensorFlow and LiteRT have no build for 3.15.
    packages=[*find_packages(include=["tf_i2i*"]), "tf_i2i.presets"],
    package_dir={"tf_i2i.presets": "configs"},
    package_data={
        "tf_i2i.presets": ["*.yaml"],
        "tf_i2i.inference": ["graphs/*.npz"],
        "tf_i2i.models": ["builtin/*/*"],
        "tf_i2i.studio": ["*.css", "*.js"],
    },
    install_requires=[
        "absl-py",
        "ai-edge-litert>=2.5",
        "filelock",
        "huggingface_hub",
        "imagecodecs>=2027.1.1",
        "keras>=3.16",
        "llvmlite>=0.50",
        "matplotlib",
        "ml_dtypes",
        "numba>=0.68",
        "numpy>=2.5,<2.6",  # TensorFlow 2.22 fails to import beside 2.6.
        "pillow>=13.1",
        "platformdirs",
        "psutil",
        "pydantic>=2.14",
        "pyyaml",
        "rich>=15",
        "safetensors",
        "scikit-image",
        "scipy",
        "tensorflow>=2.22.1,<2.23",
        "tifffile",
        "wrapt",
    ],
    extras_require={**EXTRAS, "test": TEST, "lint": LINT},
    entry_points={"console_scripts": ["tf-i2i = tf_i2i.cli.main:main"]},
)
