//! The way into Rust from a path that seldom runs.
//!
//! An ordinary call clobbers most machine registers, so even one that never runs makes the loop around it keep its
//! values on the stack. The trampoline saves them all itself.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

/// A frame is the callee's address and then its arguments. The result replaces the address.
pub(crate) const FRAME_WORDS: usize = 6;

/// It takes the address of a frame.
pub(crate) fn signature() -> Signature {
    Signature { params: vec![AbiParam::new(I64)], returns: Vec::new(), call_conv: CallConv::PreserveAll }
}

/// The callee is given a whole frame's words, since the host's convention lets it ignore those that it does not take.
pub(crate) fn emit(function: &mut Function, target: TargetFrontendConfig) {
    function.signature = signature();
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let frame = builder.block_params(entry)[0];
    let memory = MemFlagsData::new().with_notrap();
    let [callee, arguments @ ..]: [_; FRAME_WORDS] =
        std::array::from_fn(|at| builder.ins().load(I64, memory, frame, 8 * at as i32));
    let params = vec![AbiParam::new(I64); arguments.len()];
    let returns = vec![AbiParam::new(I64)];
    let host = builder.import_signature(Signature { params, returns, call_conv: target.default_call_conv });
    let call = builder.ins().call_indirect(host, callee, &arguments);
    let result = builder.inst_results(call)[0];
    builder.ins().store(memory, result, frame, 0);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(target);
}
