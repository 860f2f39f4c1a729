# 蛙鸣识别 - 参数
SPECIES = ["bullfrog", "tree_frog", "paddy_frog"]
SAMPLE_RATE = 4000
CLIP_SAMPLES = 1000      # 0.25 s

FRAME_LENGTH = 128
FRAME_STEP = 64
N_MELS = 16

BATCH_SIZE = 8
EPOCHS = 2
DATA_DIR = "data"
