//! Lowers an executed plan to pipelines that both back ends run.
