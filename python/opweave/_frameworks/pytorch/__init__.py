"""PyTorch tensors: their memory, autograd, and the ops as torch.library knows them."""
